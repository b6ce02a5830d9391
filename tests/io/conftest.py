import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text, bytes or a pandas frame."""

    def save(content, name="table.csv"):
        content = content.to_csv(index=False) if hasattr(content, "to_csv") else content
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
