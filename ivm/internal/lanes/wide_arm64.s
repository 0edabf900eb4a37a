#include "textflag.h"

// Go's assembler lacks these instructions. Each works on two 64-bit lanes: Vd = Vn op Vm.
#define VECTOR(opcode, m, n, d) WORD $(opcode | (m)<<16 | (n)<<5 | (d))
#define FADD2(m, n, d) VECTOR(0x4e60d400, m, n, d)
#define FSUB2(m, n, d) VECTOR(0x4ee0d400, m, n, d)
#define FMIN2(m, n, d) VECTOR(0x4ee0f400, m, n, d)
#define FMAX2(m, n, d) VECTOR(0x4e60f400, m, n, d)
#define CMGT2(m, n, d) VECTOR(0x4ee03400, m, n, d)

// SPLIT rounds V0 to V3 by a rounder into V4 to V7, adds those to a total, and leaves the rests in V0 to V3.
// Four registers go side by side, since small cores do not reorder.
#define SPLIT(rounder, total) \
	FADD2(rounder, 0, 4);        \
	FADD2(rounder, 1, 5);        \
	FADD2(rounder, 2, 6);        \
	FADD2(rounder, 3, 7);        \
	FSUB2(rounder, 4, 24);       \
	FSUB2(rounder, 5, 25);       \
	FSUB2(rounder, 6, 26);       \
	FSUB2(rounder, 7, 27);       \
	VADD V4.D2, V5.D2, V28.D2;   \
	VADD V6.D2, V7.D2, V29.D2;   \
	FSUB2(24, 0, 0);             \
	FSUB2(25, 1, 1);             \
	VADD V28.D2, total, total;   \
	FSUB2(26, 2, 2);             \
	FSUB2(27, 3, 3);             \
	VADD V29.D2, total, total

// MERGE sets in to each bit that is set in a, b, c or d.
#define MERGE(a, b, c, d, to) \
	VORR a, b, V28.B16;    \
	VORR c, d, V29.B16;    \
	VORR V28.B16, to, to;  \
	VORR V29.B16, to, to

// func sumFloats(xs []float64, rounders *[3]float64, totals *[5][2]uint64)
TEXT ·sumFloats(SB), NOSPLIT, $0-40
	MOVD  xs_base+0(FP), R0
	MOVD  xs_len+8(FP), R1
	MOVD  rounders+24(FP), R2
	MOVD  totals+32(FP), R3
	VLD3R (R2), [V16.D2, V17.D2, V18.D2]
	VMOVI $0, V19.B16
	VMOVI $0, V20.B16
	VMOVI $0, V21.B16
	VMOVI $0, V22.B16
	VMOVI $0, V23.B16

loop:
	VLD1.P 64(R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	SPLIT(18, V21.D2)
	VEOR   V18.B16, V4.B16, V4.B16
	VEOR   V18.B16, V5.B16, V5.B16
	VEOR   V18.B16, V6.B16, V6.B16
	VEOR   V18.B16, V7.B16, V7.B16
	MERGE(V4.B16, V5.B16, V6.B16, V7.B16, V22.B16)
	SPLIT(17, V20.D2)
	SPLIT(16, V19.D2)
	MERGE(V0.B16, V1.B16, V2.B16, V3.B16, V23.B16)
	SUBS   $8, R1
	BNE    loop

	VST1.P [V19.D2, V20.D2, V21.D2, V22.D2], 64(R3)
	VST1   [V23.D2], (R3)
	RET

// func sumInts(xs []int64, totals *[2][2]uint64)
TEXT ·sumInts(SB), NOSPLIT, $0-32
	MOVD  xs_base+0(FP), R0
	MOVD  xs_len+8(FP), R1
	MOVD  totals+24(FP), R3
	MOVD  $(1<<63), R2
	VDUP  R2, V18.D2
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16

loop:
	VLD1.P 32(R0), [V0.D2, V1.D2]
	VADD   V0.D2, V1.D2, V2.D2
	VEOR   V18.B16, V0.B16, V0.B16
	VEOR   V18.B16, V1.B16, V1.B16
	VUSRA  $32, V0.D2, V17.D2
	VADD   V2.D2, V16.D2, V16.D2
	VUSRA  $32, V1.D2, V17.D2
	SUBS   $4, R1
	BNE    loop

	VST1 [V16.D2, V17.D2], (R3)
	RET

// func rangeFloats(xs []float64, ends *[4]float64)
TEXT ·rangeFloats(SB), NOSPLIT, $0-32
	MOVD xs_base+0(FP), R0
	MOVD xs_len+8(FP), R1
	MOVD ends+24(FP), R3
	VLD1 (R0), [V16.D2, V17.D2]

loop:
	// FMIN and FMAX pass a NaN on.
	VLD1.P 64(R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	FMIN2(0, 1, 4)
	FMAX2(0, 1, 5)
	FMIN2(2, 3, 6)
	FMAX2(2, 3, 7)
	FMIN2(4, 6, 4)
	FMAX2(5, 7, 5)
	FMIN2(4, 16, 16)
	FMAX2(5, 17, 17)
	SUBS   $8, R1
	BNE    loop

	VST1 [V16.D2, V17.D2], (R3)
	RET

// func rangeInts(xs []int64, ends *[4]int64)
TEXT ·rangeInts(SB), NOSPLIT, $0-32
	MOVD xs_base+0(FP), R0
	MOVD xs_len+8(FP), R1
	MOVD ends+24(FP), R3
	VLD1 (R0), [V16.D2, V17.D2]

loop:
	// Put the lesser of each pair in V0 and the greater in V2, and compare only those with the ends.
	VLD1.P 32(R0), [V0.D2, V1.D2]
	CMGT2(1, 0, 4)
	VMOV   V1.B16, V2.B16
	VBIT   V4.B16, V0.B16, V2.B16
	VBIT   V4.B16, V1.B16, V0.B16
	CMGT2(17, 2, 5)
	CMGT2(0, 16, 4)
	VBIT   V5.B16, V2.B16, V17.B16
	VBIT   V4.B16, V0.B16, V16.B16
	SUBS   $4, R1
	BNE    loop

	VST1 [V16.D2, V17.D2], (R3)
	RET
