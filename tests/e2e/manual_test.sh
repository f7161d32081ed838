#!/bin/bash
# Every relative link in the README and the manual leads to a file, and to its heading.
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"

prose_of() {
    awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"
}

# A page's headings, as GitHub turns them into anchors.
anchors_of() {
    prose_of "$1" | sed -nE 's/^#+ +//p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# usage: broken_links PAGE...
broken_links() {
    local page link file
    for page; do
        while read -r link; do
            file=$(dirname "$page")/${link%%#*}
            [[ $link != \#* ]] || file=$page
            if [[ ! -e $file ]]; then
                echo "$page: $link: no such file"
            elif [[ $link == *\#* ]] && ! grep -qxF -- "${link#*#}" <<<"$(anchors_of "$file")"; then
                echo "$page: $link: no such heading"
            fi
        done < <(prose_of "$page" | { grep -oP '\]\(\K[^):]+(?=\))' || true; })
    done
}

test_every_link_resolves() {
    expect_equal "$(broken_links "$ROOT/README.md" "$ROOT"/docs/*.md)" '' 'the list of broken links'
}

test_broken_links_are_found() {
    cat >a.md <<'END'
## The `tune` command, M_Keys
[good](#the-tune-command-m_keys), [bad](b.md), [bad](a.md#comment), [outside](https://example.org)
```
# comment
```
END
    expect_equal "$(broken_links a.md)" $'a.md: b.md: no such file\na.md: a.md#comment: no such heading'
}

run_tests
