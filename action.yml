name: Set up Coracle
description: Puts coracle, the Kubernetes control plane as one small binary, and its kubectl plugin on PATH

inputs:
  version:
    description: A release, such as v0.1.0, or "source" to build the action's own commit. By default, the action's own version
    default: ""

runs:
  using: composite
  steps:
    - run: '"$GITHUB_ACTION_PATH/tools/action/install.sh"'
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        # The first is empty under `uses: ./`.
        REPOSITORY: ${{ github.action_repository || github.repository }}
