version: 1
# The shipped targets. Add your own under `targets`.
extends: builtin
projects: [spiral]
