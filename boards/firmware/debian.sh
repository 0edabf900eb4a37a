# shellcheck shell=bash
# Fetches Debian's packages for any architecture. Source it from bash, under `set -euo pipefail`.
#
# apt checks every signature and checksum, but keeps its state in the cache: this needs no root,
# and the machine gains no foreign architecture.

cache=${CROCOEDGE_FIRMWARE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/crocoedge-firmware}
[[ $cache == /* ]] || cache=$PWD/$cache
keyring=${DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
PATH=$PATH:/usr/sbin:/sbin

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# need PROGRAM:PACKAGE... names every missing program at once, and what to install for it.
need() {
	local pair programs=() packages=()
	for pair; do
		if ! command -v "${pair%:*}" >/dev/null; then
			programs+=("${pair%:*}")
			packages+=("${pair#*:}")
		fi
	done
	((${#programs[@]} == 0)) || fail "cannot find ${programs[*]}. On Debian or Ubuntu: sudo apt-get install ${packages[*]}"
}

debian_mirror() {
	local mirror=${DEBIAN_MIRROR:-}
	# shellcheck disable=SC2016 # apt expands it.
	[[ $mirror ]] || mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk '$1 ~ /^(bullseye|bookworm|trixie|forky|sid|stable|testing|unstable)$/ && $2 ~ /\/debian\/?$/ && !found++ { print $2 }')
	echo "${mirror:-http://deb.debian.org/debian}"
}

# debian_apt SUITE ARCH apt-get|apt-cache ARGUMENT...
debian_apt() {
	local state=$cache/apt/$1-$2
	flock "$state" "$3" -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)" \
		-o "Dir::State=$state" -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" \
		-o "Dir::Cache=$state" -o Dir::Cache::pkgcache=pkgcache.bin -o Dir::Cache::srcpkgcache= \
		-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none" -o "Dir::Etc::PreferencesParts=$state/none" \
		-c "$state/apt.conf" -o Acquire::Languages=none -o Acquire::GzipIndexes=false -o Acquire::Retries=3 "${@:4}"
}

# debian_update SUITE ARCH must come before the functions below. An index is used for a day,
# and for longer if the mirror cannot be reached.
debian_update() {
	need apt-get:apt dpkg-deb:dpkg flock:util-linux tar:tar
	[[ -r $keyring ]] || fail "cannot read $keyring: install debian-archive-keyring, or set DEBIAN_KEYRING"
	local state=$cache/apt/$1-$2 source
	mkdir -p "$state"/{lists/partial,archives/partial,none}
	source="deb [signed-by=$keyring] $(debian_mirror) $1 main"
	if [[ -z $(find "$state" -maxdepth 1 -name updated -mtime -1) || $(<"$state/updated") != "$source" ]]; then
		echo "$source" >"$state/sources.list"
		: >"$state/status"
		# The machine's own hooks and further indexes are for its own packages.
		printf '#clear %s;\n' APT::Update::Pre-Invoke APT::Update::Post-Invoke{,-Success} \
			Acquire::IndexTargets::deb::{DEP-11{,-icons{,-small,-hidpi,-large}},CNF,Contents-deb} >"$state/apt.conf"
		if debian_apt "$1" "$2" apt-get update --error-on=any >&2; then
			echo "$source" >"$state/updated"
		elif [[ ! -e $state/updated || $(<"$state/updated") != "$source" ]]; then
			fail "cannot fetch Debian $1 for $2. DEBIAN_MIRROR chooses another mirror, and DEBIAN_KEYRING a newer keyring"
		fi
	fi
}

# debian_package SUITE ARCH PACKAGE prints the path of its .deb in the cache.
debian_package() {
	local debs=$cache/debs listing name partial
	mkdir -p "$debs"
	# apt lists nothing that the working directory has already.
	listing=$(cd / && debian_apt "$1" "$2" apt-get download --print-uris "$3") || fail "Debian $1 has no $3 for $2"
	read -r _ name _ <<<"$listing"
	if [[ ! -e $debs/$name ]]; then
		echo "downloading $name" >&2
		partial=$(mktemp -d "$debs/partial.XXXXXX")
		(cd "$partial" && debian_apt "$1" "$2" apt-get download "$3" >&2 && mv "$name" ..) || true
		rm -rf "$partial"
		[[ -e $debs/$name ]] || fail "cannot download $name"
	fi
	echo "$debs/$name"
}

# debian_unpack SUITE ARCH DIRECTORY PACKAGE... runs none of their scripts.
debian_unpack() {
	local package deb
	mkdir -p "$3"
	for package in "${@:4}"; do
		deb=$(debian_package "$1" "$2" "$package") || exit
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$3"
	done
}

# debian_unpack_with_dependencies SUITE ARCH DIRECTORY PACKAGE... adds all that they depend on.
debian_unpack_with_dependencies() {
	local archives=$cache/apt/$1-$2/archives names deb
	debian_apt "$1" "$2" apt-get install --yes --download-only --no-install-recommends -o Debug::NoLocking=1 "${@:4}" >&2
	# An empty archive makes apt list them all.
	names=$(debian_apt "$1" "$2" apt-get install --print-uris --no-install-recommends -o Debug::NoLocking=1 \
		-o Dir::Cache::archives=lists "${@:4}" | cut -d' ' -f2)
	mkdir -p "$3"
	for deb in $names; do
		dpkg-deb --fsys-tarfile "$archives/$deb" | tar -x --keep-directory-symlink -C "$3"
	done
}

# debian_kernel SUITE ARCH FLAVOUR prints a directory in the cache, named for the kernel's release,
# that holds `kernel`, its `config`, and `modules`.
debian_kernel() {
	local package deb kernel partial
	package=$(debian_apt "$1" "$2" apt-cache depends "linux-image-$3" | awk '/Depends: linux-image-[0-9]/ { print $2 }')
	[[ $package ]] || fail "Debian $1 has no linux-image-$3 for $2"
	kernel=$cache/kernels/${package#linux-image-}
	if [[ ! -d $kernel ]]; then
		deb=$(debian_package "$1" "$2" "$package") || exit
		mkdir -p "$cache/kernels"
		partial=$(mktemp -d "$cache/kernels/partial.XXXXXX")
		mkdir "$partial/kept"
		dpkg-deb --extract "$deb" "$partial" &&
			cp -L "$partial"/boot/vmlinu[xz]-* "$partial/kept/kernel" &&
			cp -L "$partial"/boot/config-* "$partial/kept/config" &&
			mv "$(find "$partial" -type d -path '*/lib/modules/*' -prune)" "$partial/kept/modules" &&
			mv -T "$partial/kept" "$kernel"
		rm -rf "$partial"
		[[ -d $kernel ]] || fail "cannot unpack $deb"
	fi
	echo "$kernel"
}

# kernel_modules KERNEL DIRECTORY MODULE... copies modules and what they depend on, and appends
# them to DIRECTORY/order in an order in which insmod takes them. Built-in ones are left out.
kernel_modules() {
	local name file depends
	mkdir -p "$2"
	touch "$2/order"
	for name in "${@:3}"; do
		name=${name//-/_}
		if [[ -e $2/$name.ko ]] || grep -q "/${name//_/[-_]}\.ko$" "$1/modules/modules.builtin"; then
			continue
		fi
		file=$(grep -m1 "/${name//_/[-_]}\.ko" "$1/modules/modules.order") || fail "the kernel ${1##*/} has no module $name"
		xz -dcf "$1/modules/${file%.ko*}".ko* >"$2/$name.ko"
		IFS=, read -ra depends <<<"$(grep -azm1 '^depends=' "$2/$name.ko" | tr -d '\0' | cut -d= -f2)"
		kernel_modules "$1" "$2" "${depends[@]}"
		echo "$name.ko" >>"$2/order"
	done
}
