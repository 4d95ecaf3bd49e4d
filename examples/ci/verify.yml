name: Verify

# Never pull_request_target: this job runs the pull request's code.
on: pull_request

permissions:
  contents: read

env:
  # A tarball or git URL of Heddle, at a fixed commit.
  HEDDLE_PACKAGE: ""

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # Heddle needs the commit where the branch began.
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-node@v4
        with:
          node-version: 24

      - name: Set up the sandbox
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          # Ubuntu 24.04 otherwise denies bubblewrap its namespaces.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Install Heddle
        working-directory: ${{ runner.temp }}
        run: |
          npm install --prefix "$RUNNER_TEMP/heddle" -- "${HEDDLE_PACKAGE:?Set this to the URL of Heddle}"
          echo "$RUNNER_TEMP/heddle/node_modules/.bin" >> "$GITHUB_PATH"

      # The sandbox has no network, so what the tests need is installed first. An install script would run outside it.
      - run: npm ci --ignore-scripts

      - name: Verify the pull request
        run: heddle verify --base "origin/$GITHUB_BASE_REF" --markdown >> "$GITHUB_STEP_SUMMARY"
