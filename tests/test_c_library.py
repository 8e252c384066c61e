import io
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import equivar as ev

pytestmark = pytest.mark.kernel


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options)


def test_a_c_program_gets_the_same_bits_as_python(tmp_path):
    program, library = tmp_path / "consumer", ev.get_library_dir()
    source = Path(__file__).parent / "c" / "consumer.c"
    run(
        *shlex.split(os.environ.get("CC", "cc")),
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        source,
        f"-I{ev.get_include()}",
        f"-L{library}",
        f"-Wl,-rpath,{library}",
        "-lequivar",
        "-o",
        program,
    )
    result = run(program)
    assert result.stderr.decode().split() == [ev.__version__, ev.get_config()["cpu_path"]]

    stream = io.BytesIO(result.stdout)
    a, b = frames = np.frombuffer(stream.read(2 * 600 * 800), np.uint8).reshape(2, 600, 800)
    patches = frames.reshape(2, -1, 25)[:, :1000]
    points = a.reshape(-1, 3)[:1000]
    model = ev.BackgroundModel()
    model.update(a)
    flow = ev.optical_flow(a, b)
    camera = [[500, 0, 400], [0, 500, 300]]
    h, k = ev.histogram(a, 32), ev.histogram(b, 32)
    tested = ev.histogram_test(h, k)
    ring = [(5, 0), (3, 4), (-3, 5), (-6, 0), (-3, -4), (4, -3)]
    for expected in (
        ev.patch_test(a, b, sigma=4.6, light_sigma=0.1).p_value,
        ev.compare_patches(*patches, sigma=4.6, light_sigma=0.1).statistic,
        np.array([ev.estimate_patch_noise(*patches).sigma]),
        ev.Gaussian.fit(points).p_value(points),
        ev.estimate_noise(a, b).stabilize(a),
        ev.detect_change(a, b).statistic,
        model.detect(b).statistic,
        ev.flow_sums(a, b).xt,
        ev.lucas_kanade(a, b).chi2,
        np.stack([flow.dx, flow.dy, flow.var_x, flow.var_y, flow.cov_xy]),
        ev.warp(b, flow),
        ev.inverse_depth(flow, camera=camera, rotation=np.eye(3), translation=(1, 0, 0)).variance,
        ev.fuse([flow.dx, flow.dy], [flow.var_x, flow.var_y]).mean,
        ev.track_points(a, b, ev.select_points(a, 10)).covariance,
        ev.joint_histogram(a, b, 32).counts,
        np.array([ev.entropy(h), ev.bhattacharyya(h, k), tested.statistic, tested.log_p_value]),
        np.array([ev.image_entropy(a), a.min(), a.max(), ev.mutual_information(a, b)]),
        ev.local_entropy(a, 7, bins=32),
        ev.bhattacharyya_map(a, h, 7),
        ev.fit_circle(ring).parameters,
        ev.fit_ellipse(ring).covariance,
    ):
        found = np.frombuffer(stream.read(expected.nbytes), expected.dtype)
        assert_array_equal(found, expected.ravel())
    assert not stream.read()


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("nm"), reason="needs GNU nm")
def test_the_library_holds_no_python_and_exports_only_its_header():
    listing = run("nm", "-D", Path(ev.get_library_dir()) / "libequivar.so", text=True).stdout
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    assert not [name for _, name in symbols if "Py" in name or "pyx" in name]
    header = (Path(ev.get_include()) / "equivar.h").read_text()
    assert all(f"{name}(" in header for kind, name in symbols if kind in "TDB")


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
def test_pkg_config_finds_the_installed_folders():
    environment = os.environ | {"PKG_CONFIG_PATH": f"{ev.get_library_dir()}/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "equivar", env=environment, text=True).stdout
    include, library, name = shlex.split(flags)
    assert Path(include[2:]).samefile(ev.get_include())
    assert Path(library[2:]).samefile(ev.get_library_dir())
    assert name == "-lequivar"
