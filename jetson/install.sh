#!/usr/bin/env bash
# Installs edge-runtime on JetPack 6.1 or later, beside the system's TensorRT and OpenCV. Rerun it to upgrade.
set -euo pipefail

usage="Usage: install.sh [--prefix DIR] [--l4t RELEASE] [--no-check]
  --prefix DIR    where bin/ and share/ go (default: ~/.local)
  --l4t RELEASE   such as 36.4, where the system cannot tell, as in a container build
  --no-check      do not end by running edge-doctor"
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=${PYTHON:-/usr/bin/python3}
release_file=${L4T_RELEASE_FILE:-/etc/nv_tegra_release}
prefix=$HOME/.local l4t="" check=true
packages=(
    python3-venv python3-gi gir1.2-gstreamer-1.0 gir1.2-gst-plugins-base-1.0
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-bad
)
# Otherwise packages under ~/.local would pass for the system's, and hide them.
export PYTHONNOUSERSITE=1
unset PYTHONPATH

fail() {
    echo "Error: $1" >&2
    exit "${2:-1}"
}

while (($#)); do
    case $1 in
        --prefix) prefix=${2:-} && shift ;;
        --l4t) l4t=${2:-?} && shift ;;
        --no-check) check=false ;;
        -h | --help) echo "$usage" && exit ;;
        *) fail "There is no option $1. $usage" 2 ;;
    esac
    shift || fail "An option lacks its value. $usage" 2
done
prefix=$(realpath -m "$prefix")
venv=$prefix/share/edge-runtime/venv

if [[ -z $l4t ]]; then
    [[ -r $release_file ]] || fail "This is not a Jetson: there is no $release_file. On a desktop, use pip."
    l4t=$(sed -nE '1s/.*R([0-9]+) .*REVISION: ([0-9.]+).*/\1.\2/p' "$release_file")
fi
[[ $l4t =~ ^([0-9]+)\.([0-9]+) ]] || fail "The L4T release is not known. Give it, as in --l4t 36.4."
major=${BASH_REMATCH[1]} minor=${BASH_REMATCH[2]}
if ((major < 36 || (major == 36 && minor < 4))); then
    fail "L4T $l4t is too old: TensorRT 10.3 is needed. Flash JetPack 6.1 (L4T 36.4) or later."
fi
"$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("tensorrt"))' ||
    fail "$python has no TensorRT. Run: sudo apt install nvidia-jetpack"

missing=()
for package in "${packages[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
    echo "Installing ${missing[*]}"
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
fi

scratch=$(mktemp -d)
echo "Installing edge-runtime for L4T $l4t in $venv"
# A new environment each time, so that nothing installed earlier hides the system's packages.
# The old one is kept until this one is whole, as the field may have no network to repair it with.
if [[ -d $venv && ! -d $venv.old ]]; then mv "$venv" "$venv.old"; fi
restore() {
    if [[ -d $venv.old ]]; then rm -rf "$venv" && mv "$venv.old" "$venv"; fi
    rm -rf "$scratch"
}
trap restore EXIT
"$python" -m venv --clear --system-site-packages "$venv"
pip=("$venv/bin/python" -m pip --quiet --disable-pip-version-check)
# Ubuntu 22.04's pip lets the system's old setuptools into the build.
"${pip[@]}" install --no-warn-conflicts --upgrade pip packaging
# Building outside the checkout keeps an earlier version's files out of the wheel.
printf '[build]\nbuild_base = %s/build\n[egg_info]\negg_base = %s\n' "$scratch" "$scratch" >"$scratch/setup.cfg"
DIST_EXTRA_CONFIG=$scratch/setup.cfg "${pip[@]}" wheel --no-deps --wheel-dir "$scratch" "$here/.."
wheel=$(echo "$scratch"/edge_runtime-*.whl)
limits=()
if ((major == 36)); then limits=(--constraint "$here/jetpack6.txt"); fi
# OpenCV is judged last, as the system's may import only once numpy has been upgraded.
for part in base opencv; do
    "$venv/bin/python" "$here/requirements.py" "$wheel" "$part" >"$scratch/$part.txt"
    "${pip[@]}" install --no-warn-conflicts --only-binary :all: "${limits[@]}" --requirement "$scratch/$part.txt"
done
"${pip[@]}" install --no-deps --ignore-installed "$wheel"
rm -rf "$venv.old"

mkdir -p "$prefix/bin"
for command in "$venv"/bin/edge-*; do
    launcher=$prefix/bin/${command##*/}
    rm -f "$launcher"
    printf '#!/usr/bin/env bash\nPYTHONNOUSERSITE=1 exec %q "$@"\n' "$command" >"$launcher"
    chmod +x "$launcher"
done
mkdir -p "$prefix/share/systemd/user"
for name in edge-run@.service edge-live.service; do
    unit=$(<"$here/$name")
    echo "${unit//%h\/.local/"$prefix"}" >"$prefix/share/systemd/user/$name"
done
# For the owner's eyes only, as it may come to hold the camera's password.
settings=$HOME/.config/edge-runtime/live.env
[[ -e $settings ]] || install -D --mode 600 "$here/live.env" "$settings"
[[ :$PATH: == *":$prefix/bin:"* ]] || echo "The commands are in $prefix/bin. Add it to your PATH."

if $check; then "$prefix/bin/edge-doctor"; fi
