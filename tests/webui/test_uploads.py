import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from PIL import Image

from dbt_mass.errors import InputError
from dbt_mass_webui import uploads
from dbt_mass_webui.visitors import Visitors


def test_uploads_are_limited_alone_and_together_and_expire(tmp_path, monkeypatch):
    def receive(*sizes):
        request = httpx.Request(
            "POST", "/", files=[("files", (f"{n}.png", b"x" * size)) for n, size in enumerate(sizes)]
        )
        arriving = uploads.receive(request.headers["content-type"], aiter(request.stream), tmp_path, 10_000)
        with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's event loop.
            return pool.submit(asyncio.run, arriving).result()

    with pytest.raises(InputError, match="at most"):
        receive(6000, 6000)
    assert all(receive(9000)[0].stat().st_size == 9000 for _ in range(uploads.FULL_UPLOADS))
    with pytest.raises(InputError, match="full"):
        receive(9000)
    monkeypatch.setattr(uploads, "UNCLAIMED_SECONDS", -1)
    uploads.drop_unclaimed()
    assert not list(tmp_path.iterdir())


def test_an_upload_of_views_opens_as_views_and_one_of_slices_as_a_volume(volume, tmp_path):
    def depths(images):
        upload = uploads.Upload(tmp_path)
        for number, pixels in enumerate(images):
            upload.files.append(upload.folder / f"{number}.png")
            Image.fromarray(pixels).save(upload.files[-1])
        return [source.open().depth for source in upload.scans().sources]

    assert depths(volume[10:13]) == [3, 1, 1, 1]
    assert depths([volume[10], volume[10, :, ::-1]]) == [1, 1, 2]
    assert depths([volume[10], (volume[10] > 0).astype("u1")]) == [1, 1]


def test_the_longest_idle_visitor_makes_room_and_onlookers_go_first(tmp_path):
    visitors, kept = Visitors(most=4, most_bytes=25), {}
    for name in ("a", "b", "a", "c", *"vwxyz"):
        visitor = visitors.enter(name)
        if name in "abc" and name not in kept:
            kept[name] = uploads.Upload(tmp_path)
            visitor.held["scan"] = SimpleNamespace(nbytes=10, upload=kept[name])
            visitor.tidy([kept[name]])
        visitors.make_room()
    assert [name for name in "abcvwxyz" if visitors.find(name)] == ["a", "c", "y", "z"]
    assert [name for name, upload in kept.items() if upload.folder.exists()] == ["a", "c"]
