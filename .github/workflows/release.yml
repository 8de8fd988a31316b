name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The binary holds the Node and the SQLite addon of the machine that builds it, so each platform builds its own.
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, node: 24.16.0 }
          # Node 26 joins the binary itself. Older ones need postject, which damages it on this platform.
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, node: 26.11.1 }
          - { platform: macos-arm64, runner: macos-15, node: 24.16.0 }
          - { platform: windows-x64, runner: windows-2025, node: 24.16.0, extension: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      FILE: sablegw-${{ matrix.platform }}${{ matrix.extension }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          package-manager-cache: false
      - run: npm ci
      - run: npm run build:binary
      - run: mv "dist/sablegw${{ matrix.extension }}" "dist/$FILE"
      # They include the licence of this platform's Node.
      - run: mv dist/THIRD-PARTY-NOTICES.txt "dist/THIRD-PARTY-NOTICES-${{ matrix.platform }}.txt"
      - name: Run the end-to-end job on the binary
        run: |
          SABLEGW_COMMAND=$(node -p 'JSON.stringify([path.resolve("dist", process.env.FILE)])')
          export SABLEGW_COMMAND
          npx vitest run test/e2e/first-call
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            dist/${{ env.FILE }}
            dist/THIRD-PARTY-NOTICES-${{ matrix.platform }}.txt
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum sablegw-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
