def pytest_make_parametrize_id(val, argname):
    """Bytes stay out of a test's id: gzip stamps the time on them, and all workers must collect the same ids."""
    return argname if isinstance(val, bytes) else None
