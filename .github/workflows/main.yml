name: Images

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      refresh-system:
        description: Make the system layer again, with Debian's updates
        type: boolean

permissions: {}

concurrency:
  group: images
  cancel-in-progress: false

jobs:
  # Not the push before this one, whose run may have failed or been dropped from the queue.
  since:
    name: Find the last good run
    runs-on: ubuntu-24.04
    permissions:
      actions: read # Earlier runs.
    outputs:
      commit: ${{ steps.runs.outputs.commit }}
    steps:
      - name: Ask for its commit
        id: runs
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: >-
          gh run list --workflow main.yml --branch main --status success --limit 1
          --json headSha --jq '.[] | "commit=" + .headSha' >>"$GITHUB_OUTPUT"

  images:
    name: Images
    needs: since
    uses: ./.github/workflows/images.yml
    permissions:
      contents: read
      packages: write # Candidates and published images.
      id-token: write # Keyless signatures.
    with:
      tool: .
      changed-since: ${{ needs.since.outputs.commit }}
      refresh-system: ${{ inputs.refresh-system == true }}
      large-runner: ${{ vars.LARGE_RUNNER }}
      gpu-runners: ${{ vars.GPU_RUNNERS }}
      sign: ${{ vars.SIGN_IMAGES == 'true' }}
