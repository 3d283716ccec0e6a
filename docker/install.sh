#!/bin/sh
# install.sh FOLDER: puts Moodwire, its compiled kernels and the entry point there. This is the image's build.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
target=$1

python3 -m venv --without-pip "$target"
python3 -m pip --python "$target/bin/python" install --quiet --no-cache-dir \
    --constraint "$source/constraints.txt" "${source}[aws,registry]"
# A tenth of the whole, and never imported.
find "$target"/lib/*/site-packages/numba -name tests -prune -exec rm -r {} +
# The detector of languages comes with its own C source, of 50 MB.
rm "$target"/lib/*/site-packages/eldc/*.[ch]

# numba keeps machine code for one model of processor, by default the builder's, which few nodes would share.
case $(uname -m) in
    x86_64) echo "${CPU:-x86-64-v3}" ;;
    *) echo "${CPU:-generic}" ;;
esac > "$target/cpu"
install -m 755 "$source/docker/entrypoint.sh" "$target"
mkdir "$target/kernels"
NUMBA_CACHE_DIR="$target/kernels" "$target/entrypoint.sh" python "$source/docker/compile_kernels.py"
chmod -R a+rX "$target"
