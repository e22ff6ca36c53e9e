#!/usr/bin/env bash
# Tunes a model, and writes model.html about it: report.sh MODEL.onnx [TRIALS]
set -euo pipefail
tensorsched tune "$1" -o model.tsm --trials "${2:-500}"
tensorsched report model.tsm -o model.html
