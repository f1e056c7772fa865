from gpstudy.numerics import jit


def test_each_kind_of_processor_has_its_own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    ours = jit._cache_folder()
    assert jit._cache_folder() == ours
    monkeypatch.setattr(jit.llvm, "get_host_cpu_name", lambda: "another")
    assert jit._cache_folder() != ours


def test_code_is_compiled_without_a_cache_where_none_can_be_written(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert jit._cache_folder() is None
    monkeypatch.setattr(jit, "_CACHE_FOLDER", None)
    assert jit.compiled(lambda x: x + 1)(1) == 2
