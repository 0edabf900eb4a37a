# shellcheck shell=bash disable=SC2034
# The machines that an image can be built for. Source it after debian.sh.

machines='qemu-arm64 qemu-armv7 qemu-riscv64'

# choose_machine NAME sets the variables below. `cpu` is the suffix of the binary in dist/.
choose_machine() {
	local name=${1,,}
	name=${name//_/-}
	case ${name#qemu-} in
	arm64 | aarch64)
		cpu=arm64 suite=bookworm arch=arm64 flavour=arm64 console=ttyAMA0
		qemu='qemu-system-aarch64 -machine virt -cpu cortex-a53' qemu_package=qemu-system-arm
		;;
	armv7 | armhf)
		cpu=armv7 suite=bookworm arch=armhf flavour=armmp console=ttyAMA0
		qemu='qemu-system-arm -machine virt,highmem=off -cpu cortex-a7' qemu_package=qemu-system-arm
		;;
	riscv64)
		cpu=riscv64 suite=trixie arch=riscv64 flavour=riscv64 console=ttyS0
		qemu='qemu-system-riscv64 -machine virt' qemu_package=qemu-system-misc
		;;
	'') fail "set BOARD to one of: $machines" ;;
	*) fail "there is no image for \"$1\". Set BOARD to one of: $machines. A real board takes a package: see docs/install.md" ;;
	esac
	board=qemu-$cpu
}
