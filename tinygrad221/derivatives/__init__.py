"""Derivatives of functions: `grad`, `hessian`, `jvp`, `primitive` and `gradcheck`."""
