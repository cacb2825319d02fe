# Drives Debian's Chromium in the tests of the web UI.
from_npm browser playwright-core@1.66.1
