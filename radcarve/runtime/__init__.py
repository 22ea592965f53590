"""A loaded network, rearranged for inference. docs/performance.md says what each step gains."""
