"""Fixtures for the tests of ports and devices."""

import pytest


@pytest.fixture(autouse=True)
def forgive_the_loader(monkeypatch, tmp_path):
    """LeakSanitizer overlooks what the dynamic loader keeps for a driver only if the loader calls
    its malloc() directly, and in the program that of `weir verify` stands between them."""
    (tmp_path / "leaks.supp").write_text("leak:_dl_map_object_deps\n")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={tmp_path}/leaks.supp:print_suppressions=0")
