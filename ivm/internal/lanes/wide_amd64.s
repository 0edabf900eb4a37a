#include "textflag.h"

// FOLD combines the halves of a register by an operation, and stores the two lanes that are left.
#define FOLD(op, y, x, to) \
	VEXTRACTI128 $1, y, X0; \
	op           X0, x, x;  \
	VMOVDQU      x, to

// SPLIT rounds Y0 by a rounder into Y1, adds that to a total, and leaves the rest in Y0.
#define SPLIT(rounder, total) \
	VADDPD rounder, Y0, Y1;  \
	VPADDQ Y1, total, total; \
	VSUBPD rounder, Y1, Y2;  \
	VSUBPD Y2, Y0, Y0

// func sumFloats(xs []float64, rounders *[3]float64, totals *[5][2]uint64)
TEXT ·sumFloats(SB), NOSPLIT, $0-40
	MOVQ         xs_base+0(FP), SI
	MOVQ         xs_len+8(FP), CX
	MOVQ         rounders+24(FP), AX
	MOVQ         totals+32(FP), DI
	VBROADCASTSD 0(AX), Y3
	VBROADCASTSD 8(AX), Y4
	VBROADCASTSD 16(AX), Y5
	VPXOR        Y6, Y6, Y6
	VPXOR        Y7, Y7, Y7
	VPXOR        Y8, Y8, Y8
	VPXOR        Y9, Y9, Y9
	VPXOR        Y10, Y10, Y10

loop:
	VMOVUPD (SI), Y0
	SPLIT(Y5, Y8)
	VPXOR   Y5, Y1, Y1
	VPOR    Y1, Y9, Y9
	SPLIT(Y4, Y7)
	SPLIT(Y3, Y6)
	VPOR    Y0, Y10, Y10
	ADDQ    $32, SI
	SUBQ    $4, CX
	JNZ     loop

	FOLD(VPADDQ, Y6, X6, 0(DI))
	FOLD(VPADDQ, Y7, X7, 16(DI))
	FOLD(VPADDQ, Y8, X8, 32(DI))
	FOLD(VPOR, Y9, X9, 48(DI))
	FOLD(VPOR, Y10, X10, 64(DI))
	VZEROUPPER
	RET

// func sumInts(xs []int64, totals *[2][2]uint64)
TEXT ·sumInts(SB), NOSPLIT, $0-32
	MOVQ     xs_base+0(FP), SI
	MOVQ     xs_len+8(FP), CX
	MOVQ     totals+24(FP), DI
	VPCMPEQQ Y3, Y3, Y3
	VPSLLQ   $63, Y3, Y3
	VPXOR    Y4, Y4, Y4
	VPXOR    Y5, Y5, Y5

loop:
	VMOVDQU (SI), Y0
	VPADDQ  Y0, Y4, Y4
	VPXOR   Y3, Y0, Y0
	VPSRLQ  $32, Y0, Y0
	VPADDQ  Y0, Y5, Y5
	ADDQ    $32, SI
	SUBQ    $4, CX
	JNZ     loop

	FOLD(VPADDQ, Y4, X4, 0(DI))
	FOLD(VPADDQ, Y5, X5, 16(DI))
	VZEROUPPER
	RET

// func rangeFloats(xs []float64, ends *[4]float64)
TEXT ·rangeFloats(SB), NOSPLIT, $0-32
	MOVQ    xs_base+0(FP), SI
	MOVQ    xs_len+8(FP), CX
	MOVQ    ends+24(FP), DI
	VMOVUPD (SI), Y3
	VMOVUPD (SI), Y4
	VPXOR   Y5, Y5, Y5

loop:
	VMOVUPD (SI), Y0
	VMOVUPD 32(SI), Y1
	VMINPD  Y0, Y1, Y2
	VMINPD  Y2, Y3, Y3
	VMAXPD  Y0, Y1, Y2
	VMAXPD  Y2, Y4, Y4
	VCMPPD  $3, Y0, Y1, Y2 // all ones, which is a NaN, if either is a NaN
	VORPD   Y2, Y5, Y5
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     loop

	FOLD(VMINPD, Y3, X3, 0(DI))
	FOLD(VMAXPD, Y4, X4, 16(DI))
	VEXTRACTF128 $1, Y5, X0
	VORPD        X0, X5, X5
	VORPD        X5, X4, X4
	VMOVUPD      X4, 16(DI)
	VZEROUPPER
	RET

// LEAST and GREATEST keep in b the lesser or the greater of a and b.
#define LEAST(a, b, mask) \
	VPCMPGTQ  a, b, mask; \
	VBLENDVPD mask, a, b, b

#define GREATEST(a, b, mask) \
	VPCMPGTQ  b, a, mask; \
	VBLENDVPD mask, a, b, b

// func rangeInts(xs []int64, ends *[4]int64)
TEXT ·rangeInts(SB), NOSPLIT, $0-32
	MOVQ    xs_base+0(FP), SI
	MOVQ    xs_len+8(FP), CX
	MOVQ    ends+24(FP), DI
	VMOVDQU (SI), Y3
	VMOVDQU Y3, Y4
	VMOVDQU Y3, Y5
	VMOVDQU Y3, Y6

loop:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	LEAST(Y0, Y3, Y2)
	LEAST(Y1, Y5, Y2)
	GREATEST(Y0, Y4, Y2)
	GREATEST(Y1, Y6, Y2)
	ADDQ    $64, SI
	SUBQ    $8, CX
	JNZ     loop

	LEAST(Y5, Y3, Y2)
	GREATEST(Y6, Y4, Y2)
	VEXTRACTI128 $1, Y3, X0
	VEXTRACTI128 $1, Y4, X1
	LEAST(X0, X3, X2)
	GREATEST(X1, X4, X2)
	VMOVDQU      X3, 0(DI)
	VMOVDQU      X4, 16(DI)
	VZEROUPPER
	RET
