"""The forward pass, precision policies and CPU kernels that training and inference share."""
