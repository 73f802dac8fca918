"""Makes a Python environment that sees the user's packages, and installs only into itself."""

import os
import site
import sys
import sysconfig
import venv


def write_script(path: str, body: bytes) -> None:
    if not os.path.lexists(path):
        python = os.path.join(os.path.dirname(path), "python")
        with open(path, "wb") as script:
            script.write(b"#!" + os.fsencode(python) + b"\n" + body)
        os.chmod(path, 0o755)


def body_of_script(path: str) -> bytes:
    """What follows the first line, if that line names this interpreter. Otherwise empty."""
    start = b"#!" + os.fsencode(os.path.join(os.path.dirname(sys.executable), "python"))
    try:
        with open(path, "rb") as script:
            is_ours = script.readline(4096).replace(b"#! ", b"#!").startswith(start)
            return script.read() if is_ours else b""
    except OSError:
        return b""


def main(folder: str) -> None:
    venv.EnvBuilder(symlinks=True).create(folder)
    folders = site.getsitepackages()
    programs = [os.path.dirname(sys.executable), sysconfig.get_path("scripts")]
    if site.ENABLE_USER_SITE:
        folders.insert(0, site.getusersitepackages())
        programs.insert(0, os.path.join(site.getuserbase(), "bin"))
    version = "python{}.{}".format(*sys.version_info)
    with open(os.path.join(folder, "lib", version, "site-packages", "user.pth"), "w") as layer:
        layer.writelines(f"import site; site.addsitedir({path!a})\n" for path in folders)

    # The user's `pytest` would start the user's interpreter, which lacks what the cell installs.
    for inside in filter(os.path.isdir, programs):
        for entry in os.scandir(inside):
            body = body_of_script(entry.path) if entry.is_file() else b""
            if body:
                write_script(os.path.join(folder, "bin", entry.name), body)
    for name in ["pip", "pip3"]:
        pip = b"import runpy; runpy.run_module('pip', run_name='__main__')\n"
        write_script(os.path.join(folder, "bin", name), pip)


main(sys.argv[1])
