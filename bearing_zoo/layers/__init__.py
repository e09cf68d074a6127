"""The zoo's Keras layers. Importing this package registers every custom object with Keras."""

from bearing_zoo.layers.band_envelopes import BandEnvelopes
from bearing_zoo.layers.bidirectional_cross_attention import BidirectionalCrossAttention
from bearing_zoo.layers.caba import CABA
from bearing_zoo.layers.cbam import CBAM
from bearing_zoo.layers.comb_features import CombFeatures
from bearing_zoo.layers.comb_samples import CombSamples
from bearing_zoo.layers.despike import Despike
from bearing_zoo.layers.eca import ECA
from bearing_zoo.layers.envelope_spectra import EnvelopeSpectra
from bearing_zoo.layers.familiarity_score import FamiliarityScore
from bearing_zoo.layers.fault_evidence import FaultEvidence
from bearing_zoo.layers.fault_gates import FaultGates
from bearing_zoo.layers.frequency_features import FrequencyFeatures
from bearing_zoo.layers.gaf_encoder import GAFEncoder
from bearing_zoo.layers.log_spectrum import LogSpectrum
from bearing_zoo.layers.metadata import Metadata
from bearing_zoo.layers.modulation_spectra import ModulationSpectra
from bearing_zoo.layers.narrowband_envelopes import FrameMoments, NarrowbandEnvelopes
from bearing_zoo.layers.order_lines import OrderLines
from bearing_zoo.layers.order_profiles import OrderProfiles
from bearing_zoo.layers.pooled_envelopes import PooledEnvelopes
from bearing_zoo.layers.segment_resampling import SegmentResampling
from bearing_zoo.layers.segment_statistics import SegmentStatistics
from bearing_zoo.layers.seq_attention import SeqAttention
from bearing_zoo.layers.spectral_lines import SpectralLines
from bearing_zoo.layers.speed_refinement import SpeedRefinement
from bearing_zoo.layers.speed_search import SpeedSearch
from bearing_zoo.layers.speed_templates import SpeedTemplates
from bearing_zoo.layers.squeeze_excite import SqueezeExcite
from bearing_zoo.layers.standardize import Standardize
from bearing_zoo.layers.time_features import TimeFeatures
from bearing_zoo.layers.unit_rms import UnitRMS

__all__ = [
    "CABA",
    "CBAM",
    "ECA",
    "BandEnvelopes",
    "BidirectionalCrossAttention",
    "CombFeatures",
    "CombSamples",
    "Despike",
    "EnvelopeSpectra",
    "FamiliarityScore",
    "FaultEvidence",
    "FaultGates",
    "FrameMoments",
    "FrequencyFeatures",
    "GAFEncoder",
    "LogSpectrum",
    "Metadata",
    "ModulationSpectra",
    "NarrowbandEnvelopes",
    "OrderLines",
    "OrderProfiles",
    "PooledEnvelopes",
    "SegmentResampling",
    "SegmentStatistics",
    "SeqAttention",
    "SpectralLines",
    "SpeedRefinement",
    "SpeedSearch",
    "SpeedTemplates",
    "SqueezeExcite",
    "Standardize",
    "TimeFeatures",
    "UnitRMS",
]
