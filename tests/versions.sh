#!/usr/bin/env bash
# Installs the project outside the checkout, on each Python that it declares, and trains with it.
# The oldest Python gets the lowest version that is declared of each dependency; the others get the
# newest. It needs uv, which fetches any Python that is missing.
#
#     tests/versions.sh [3.11:lowest-direct 3.12:highest 3.13:highest]
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone -q "$project" clone
extras=chess,gnubg,onnx,openspiel,pettingzoo,ray,s3,wandb

for pair in ${@:-3.11:lowest-direct 3.12:highest 3.13:highest}; do
    echo "== Python ${pair%:*}, ${pair#*:} versions"
    rm -rf env runs
    uv venv -q --python "${pair%:*}" env
    uv pip install -q --python env --resolution "${pair#*:}" -r clone/pyproject.toml --extra ${extras//,/ --extra }
    uv pip install -q --python env --no-deps "git+file://$scratch/clone"
    uv pip list -q --python env | grep -E '^(torch|numba|numpy|pydantic|gymnasium|ray|wandb) ' | xargs
    export PATH="$scratch/env/bin:$PATH" WANDB_MODE=offline
    selfplay train --game tictactoe --agent exit --episodes 600 --out runs/search --quiet
    selfplay match runs/search random --games 100 --simulations 20
    selfplay train --game gym:CartPole-v1 --episodes 50 --out runs/gym --quiet --set wandb=versions
    selfplay check openspiel:kuhn_poker
    selfplay check pettingzoo:rps_v2
    selfplay report runs/search
    selfplay export runs/gym --out runs/gym.onnx
    python -c "import chess, ray, s3fs"
done
