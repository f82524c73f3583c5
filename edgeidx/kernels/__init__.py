"""Mathematics as numba kernels: float32 arrays in, arrays out, no allocation and no bounds checks."""
