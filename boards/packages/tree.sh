# shellcheck shell=bash
# The files that every kind of package installs. Source it in the checkout's root, after debian.sh.

go=${GO:-go}

# put MODE SOURCE DESTINATION
put() {
	mkdir -p "${3%/*}"
	install -m "$1" "$2" "$3"
}

# shared_tree ROOT PAGES lays out all that is the same for each processor. PAGES holds man pages and completions.
shared_tree() {
	local usr=$1/usr file
	put 755 boards/packages/setup "$usr/lib/crocoedge/setup"
	for file in crocoedge.service crocoedge-hook@.service; do
		put 644 "boards/systemd/$file" "$usr/lib/systemd/system/$file"
	done
	put 644 boards/systemd/crocoedge.sysusers "$usr/lib/sysusers.d/crocoedge.conf"
	put 644 boards/systemd/crocoedge.rules "$usr/share/polkit-1/rules.d/60-crocoedge.rules"
	put 644 boards/mosquitto/crocoedge.conf "$usr/share/crocoedge/mosquitto.conf"
	install -m 644 boards/packages/{crocoedge.toml,schema.sql} boards/systemd/crocoedge-sysext.service "$usr/share/crocoedge"
	install -m 755 boards/init/S90crocoedge "$usr/share/crocoedge"
	# OpenWrt names a service after the file that its link leads to, and that must be the same name at boot as later.
	put 755 boards/init/crocoedge.procd "$usr/share/crocoedge/procd/crocoedge"
	put 644 LICENSE "$usr/share/doc/crocoedge/copyright"
	install -m 644 docs/*.md "$usr/share/doc/crocoedge"
	cp -R "$2/." "$usr/share"
	gzip -9n "$usr"/share/man/man1/*
}

# licences BINARY prints the licence of Go, and of each module that the binary says it was linked from.
licences() {
	local module version dir
	echo "crocoedge contains the following software. Each module's source can be had with \`go mod download MODULE@VERSION\`."
	dir=$("$go" env GOROOT)
	# Some distributions move Go's licence. Its x/ modules have the same.
	[[ -e $dir/LICENSE ]] || dir=$("$go" list -m -f '{{.Dir}}' golang.org/x/sys)
	licence "The Go standard library" "$dir"
	"$go" version -m "$1" | awk '$1 == "dep" { print $2 "@" $3 }' | xargs "$go" list -m -f '{{.Path}} {{.Version}} {{.Dir}}' |
		while read -r module version dir; do
			licence "$module $version" "$dir"
		done
}

# licence TITLE DIRECTORY includes those of parts of a module, which may differ from the whole's.
licence() {
	local files file depth=()
	[[ ! -d $2/src/runtime ]] || depth=(-maxdepth 1)
	files=$(cd "${2:-/none}" && find . "${depth[@]}" -type f ! -name '*.go' ! -path '*/testdata/*' \
		\( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS -o -name 'e[dp]l-v*' \) | sort)
	[[ $files ]] || fail "cannot find the licence of $1"
	while read -r file; do
		printf '\n======== %s: %s\n\n' "$1" "${file#./}"
		cat "$2/$file"
	done <<<"$files"
}
