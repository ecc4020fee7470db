"""Scripts that measure accuracy and speed. The figures in the docs come from them."""
