def rules() -> list[tuple[str, str, int]]:
    """The domain, operator and first opset of each built-in rule, sorted."""
