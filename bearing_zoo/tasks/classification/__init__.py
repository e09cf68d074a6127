"""Classification of fixed-length windows."""
