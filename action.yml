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
    description: The name of the artifact that holds the HTML and JSON reports. Empty uploads none
    default: webmcp-kit-report
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock build.rs src kit scenarios snapshots -type f -print0 | sort -z | xargs -0 shasum | shasum)
        echo "digest=${digest%% *}" >> "$GITHUB_OUTPUT"
    - id: binary
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/webmcp-kit
        key: webmcp-kit-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/webmcp-kit"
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
        "$RUNNER_TEMP/webmcp-kit/bin/webmcp-kit" "${words[@]}" --format github --html "$reports/report.html" --json "$reports/report.json"
    - if: ${{ !cancelled() && inputs.report != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.report }}
        path: ${{ runner.temp }}/webmcp-kit-report
