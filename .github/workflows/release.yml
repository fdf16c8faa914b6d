name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, binary: webmcp-kit }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, binary: webmcp-kit }
          - { os: macos-15, target: aarch64-apple-darwin, binary: webmcp-kit }
          - { os: windows-2025, target: x86_64-pc-windows-msvc, binary: webmcp-kit.exe }
    runs-on: ${{ matrix.os }}
    # Debian 12 has an older C library than the runner, so the Linux binaries also start on older systems.
    container: ${{ startsWith(matrix.os, 'ubuntu') && 'rust:1.95-bookworm' || '' }}
    defaults:
      run: { shell: bash }
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --locked --release
      - name: Pack
        run: |
          node npm/pack.mjs "target/release/$BINARY" dist
          # The launcher's package is the same on every platform, so one copy is kept.
          [ "$TARGET" = x86_64-unknown-linux-gnu ] || find dist -name '*.tgz' ! -name "*-$(node -p process.platform)-*" -delete
          tar -czf "dist/webmcp-kit-$TARGET.tar.gz" LICENSE README.md -C target/release "$BINARY"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: cd dist && for file in *.tar.gz; do sha256sum "$file" > "$file.sha256"; done
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
