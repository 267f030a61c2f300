
; Long division. With `signed` set the operands have signs, and with `remainder` set that is the result.
define internal i128 @dovetail_divide(i32 %signed, i32 %remainder, i128 %a, i128 %b) {
start:
  %has_sign = icmp ne i32 %signed, 0
  %a_top = ashr i128 %a, 127
  %b_top = ashr i128 %b, 127
  %a_sign = select i1 %has_sign, i128 %a_top, i128 0
  %b_sign = select i1 %has_sign, i128 %b_top, i128 0
  %a_flipped = xor i128 %a, %a_sign
  %b_flipped = xor i128 %b, %b_sign
  %dividend = sub i128 %a_flipped, %a_sign
  %divisor = sub i128 %b_flipped, %b_sign
  br label %turn
turn:
  %count = phi i32 [ 128, %start ], [ %left, %turn ]
  %low = phi i128 [ %dividend, %start ], [ %quotient, %turn ]
  %high = phi i128 [ 0, %start ], [ %rest, %turn ]
  %bit = lshr i128 %low, 127
  %doubled = shl i128 %high, 1
  %trial = or i128 %doubled, %bit
  %fits = icmp uge i128 %trial, %divisor
  %less = sub i128 %trial, %divisor
  %rest = select i1 %fits, i128 %less, i128 %trial
  %digit = zext i1 %fits to i128
  %moved = shl i128 %low, 1
  %quotient = or i128 %moved, %digit
  %left = sub i32 %count, 1
  %done = icmp eq i32 %left, 0
  br i1 %done, label %end, label %turn
end:
  %wants_rest = icmp ne i32 %remainder, 0
  %size = select i1 %wants_rest, i128 %rest, i128 %quotient
  %signs = xor i128 %a_sign, %b_sign
  %sign = select i1 %wants_rest, i128 %a_sign, i128 %signs
  %flipped = xor i128 %size, %sign
  %result = sub i128 %flipped, %sign
  ret i128 %result
}
