name: webmcp-kit
description: Gate a site's WebMCP tools in real Chromium
inputs:
  args:
    description: The command and its arguments, quoted as in a shell. Nothing in them is expanded
    default: run
  working-directory:
    description: The folder that holds webmcp-kit.yaml
    default: .
  report:
    description: The name of the artifact that holds the HTML and JSON reports. The job, its number in a matrix and the number of the use are added. Empty uploads none
    default: webmcp-kit-report
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock build.rs src kit scenarios snapshots -type f -print0 | sort -z | xargs -0 git hash-object | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        # A binary that was built against a newer C library does not start on an older image.
        echo "libc=$(getconf GNU_LIBC_VERSION 2>/dev/null | tr ' ' -)" >> "$GITHUB_OUTPUT"
        # Each use in a job has its own reports, and an artifact's name may be used once in a run.
        uses=$(($(cat "$RUNNER_TEMP/webmcp-kit-uses" 2>/dev/null || echo 0) + 1))
        echo "$uses" > "$RUNNER_TEMP/webmcp-kit-uses"
        echo "use=$uses" >> "$GITHUB_OUTPUT"
        rm -rf "$RUNNER_TEMP/webmcp-kit-report"
    - id: binary
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/webmcp-kit
        key: webmcp-kit-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.libc }}-${{ steps.source.outputs.digest }}
    - if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      env:
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      # A tag may have a release binary. Anything else is built.
      run: |
        case $RUNNER_OS-$RUNNER_ARCH in
          Linux-X64) target=x86_64-unknown-linux-gnu ;;
          Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
          macOS-ARM64) target=aarch64-apple-darwin ;;
          Windows-X64) target=x86_64-pc-windows-msvc ;;
          *) target=none ;;
        esac
        mkdir -p "$RUNNER_TEMP/webmcp-kit/bin"
        cd "$RUNNER_TEMP/webmcp-kit/bin"
        if ! curl --fail --silent --location "$RELEASE/webmcp-kit-$target.tar.gz" | tar -xz 2>/dev/null; then
          cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/webmcp-kit"
        fi
    # It is saved before the gate runs, since a job that fails saves nothing at its end.
    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/webmcp-kit
        key: ${{ steps.binary.outputs.cache-primary-key }}
    # The image's Chrome, which CHROME_BIN names, serves the runs that need a full browser. It serves all runs where
    # the shell cannot start its sandbox, as on Ubuntu 24.04. The Arm image has no Chrome.
    - if: env.WEBMCP_KIT_BROWSER == ''
      shell: bash
      run: |
        export PLAYWRIGHT_BROWSERS_PATH=$RUNNER_TEMP/webmcp-kit-browsers
        if [ -x "${CHROME_BIN:-}" ]; then wanted=--only-shell; else wanted=--with-deps; fi
        npx --yes playwright@1.66.1 install "$wanted" chromium
        find_browser() { find "$PLAYWRIGHT_BROWSERS_PATH" -type f \( -name "$1" -o -name "$1.exe" -o -name "$2" \) | head -n 1; }
        echo "WEBMCP_KIT_BROWSER=$(find_browser chrome-headless-shell headless_shell)" >> "$GITHUB_ENV"
        [ "$wanted" = --only-shell ] || echo "CHROME_BIN=$(find_browser chrome 'Google Chrome for Testing')" >> "$GITHUB_ENV"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      # xargs splits the words and expands nothing, but would hide the exit code if it ran the command itself.
      run: |
        printf '%s\n' "$ARGS" | xargs printf '%s\0' > "$RUNNER_TEMP/webmcp-kit-args"
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done < "$RUNNER_TEMP/webmcp-kit-args"
        reports=$RUNNER_TEMP/webmcp-kit-report
        mkdir -p "$reports"
        add_unless_given() {
          for word in "${words[@]}"; do
            case $word in "$1" | "$1="*) return ;; esac
          done
          words+=("$1" "$2")
        }
        add_unless_given --format github
        add_unless_given --html "$reports/report.html"
        add_unless_given --json "$reports/report.json"
        "$RUNNER_TEMP/webmcp-kit/bin/webmcp-kit" "${words[@]}"
    - if: ${{ !cancelled() && inputs.report != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.report }}-${{ github.job }}-${{ strategy.job-index }}-${{ steps.source.outputs.use }}
        path: ${{ runner.temp }}/webmcp-kit-report
        if-no-files-found: ignore
