// COUNT4 counts the four bytes at an offset from SI, each in its own table at DI.
#define COUNT4(offset) \
	MOVL    offset(SI), AX; \
	MOVBLZX AL, BX;         \
	MOVBLZX AH, DX;         \
	SHRL    $16, AX;        \
	INCL    (DI)(BX*4);     \
	INCL    1024(DI)(DX*4); \
	MOVBLZX AL, BX;         \
	SHRL    $8, AX;         \
	INCL    2048(DI)(BX*4); \
	INCL    3072(DI)(AX*4)

#define SPREAD(bits, vector) \
	MOVL         $bits, AX; \
	VMOVD        AX, X0;    \
	VPBROADCASTD X0, vector

// func weighAVX2(data []byte) float32
TEXT ·weighAVX2(SB), 0, $4160-28
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX

	// Four tables of 256 counts, aligned, at DI.
	LEAQ  63(SP), DI
	ANDQ  $-64, DI
	VPXOR Y15, Y15, Y15
	XORL  BX, BX

zero:
	VMOVDQA Y15, (DI)(BX*1)
	VMOVDQA Y15, 32(DI)(BX*1)
	VMOVDQA Y15, 64(DI)(BX*1)
	VMOVDQA Y15, 96(DI)(BX*1)
	ADDL    $128, BX
	CMPL    BX, $4096
	JB      zero

	SUBQ $16, CX
	JL   rest
	PCALIGN $32

sixteen:
	COUNT4(0)
	COUNT4(4)
	COUNT4(8)
	COUNT4(12)
	ADDQ $16, SI
	SUBQ $16, CX
	JGE  sixteen

rest:
	ADDQ $16, CX
	JZ   weigh

one:
	MOVBLZX -1(SI)(CX*1), BX
	INCL    (DI)(BX*4)
	DECQ    CX
	JNZ     one

	// A count c is 2^e·m, with m from 1/√2 to √2. With t = (m-1)/(m+1),
	// log2(c) is e + 2/ln(2)·(t + t³/3 + t⁵/5 + t⁷/7), to a float's precision.
weigh:
	SPREAD(0x3f3504f3, Y8)  // 1/√2
	SPREAD(0x3f800000, Y9)  // 1
	SPREAD(0x4038aa3b, Y10) // 2/ln(2)
	SPREAD(0x3f76384f, Y11) // a third of that
	SPREAD(0x3f13bb63, Y12) // a fifth
	SPREAD(0x3ed30bb1, Y13) // a seventh
	VPXOR Y7, Y7, Y7
	XORL  BX, BX

eight:
	VMOVDQA     (DI)(BX*1), Y0
	VPADDD      1024(DI)(BX*1), Y0, Y0
	VPADDD      2048(DI)(BX*1), Y0, Y0
	VPADDD      3072(DI)(BX*1), Y0, Y0
	VCVTDQ2PS   Y0, Y0                 // c
	VPSUBD      Y8, Y0, Y1
	VPSRAD      $23, Y1, Y1
	VPSLLD      $23, Y1, Y2
	VCVTDQ2PS   Y1, Y1                 // e
	VPSUBD      Y2, Y0, Y2             // m
	VADDPS      Y9, Y2, Y3
	VSUBPS      Y9, Y2, Y2
	VDIVPS      Y3, Y2, Y2             // t
	VMULPS      Y2, Y2, Y3
	VMOVAPS     Y13, Y4
	VFMADD213PS Y12, Y3, Y4
	VFMADD213PS Y11, Y3, Y4
	VFMADD213PS Y10, Y3, Y4
	VFMADD213PS Y1, Y2, Y4             // log2(c), and finite for 0
	VFMADD231PS Y4, Y0, Y7
	ADDL        $32, BX
	CMPL        BX, $1024
	JB          eight

	VEXTRACTF128 $1, Y7, X0
	VADDPS       X0, X7, X7
	VHADDPS      X7, X7, X7
	VHADDPS      X7, X7, X7
	VMOVSS       X7, ret+24(FP)
	VZEROUPPER
	RET
