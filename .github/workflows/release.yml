# For a version's tag: builds the packages of each platform, starts each once, and attaches them to a draft release.
# Nothing goes to a package registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux images, because a binary needs the glibc that it was built against.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: .ci/package
      - name: Install and start each package
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install dist/*.whl
          npm install --prefix "$RUNNER_TEMP/npm" ./dist/*.tgz
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP"
          for graft in "$RUNNER_TEMP"/{python/bin,npm/node_modules/.bin,graft-*}/graft; do
            version=$("$graft" --version)
            [[ $GITHUB_REF_TYPE != tag || $version == "graft ${GITHUB_REF_NAME#v}" ]] || exit 1
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- * >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --title "Graft ${GITHUB_REF_NAME#v}" --notes "See CHANGELOG.md." -- *
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
