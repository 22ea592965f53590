"""The paper's method and its claims, on painted lesions whose answers are known. See docs/method.md."""
