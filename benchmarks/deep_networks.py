"""Training a deep diode network, against the published recipe in NumPy and BLAS, both in float32 on one thread.

The images are Fashion-MNIST's or, if CLLN_MNIST names its folder, MNIST's. Ours converges each state and scores every
sample before and after the epoch, within the time shown. NumPy takes four sweeps, and scores nothing.
"""
