"""The names of the measures from which the `narrowband` model computes a fault's probability."""

FEATURE_NAMES = (
    "significance",  # The weighted sum of the heights of five harmonics and their sidebands.
    "margin",  # The significance less the greatest of the other faults, from -1 to 1.
    "deficit",  # The same difference where it is negative, otherwise 0.
    "fundamental",  # The height of the first harmonic.
    "harmonics",  # The summed heights of all harmonics but the highest two.
    "exclusivity",  # Minus the relative height of lines between the harmonics, which a slower source has.
    "line_fraction",  # The comb's fraction of all line power in its view.
    "slip",  # Minus its distance from the nominal order.
    "depth",  # Its modulation depth in its view.
    "weighted_depth",  # Its modulation depth in the power-weighted view.
    "smear",  # The height of a broad rise around the ball order.
    "cage_depth",  # The modulation depth at four cage harmonics.
    "race_absence",  # Minus the greater significance of the two races.
    "impulsiveness",  # 1 - 3 / kurtosis: 0 for Gaussian noise.
    "concentration",  # The fraction of the broadband power in three adjacent bands.
)
