; The pattern of each rule in missed.rules, under its name.

define i32 @carries_added(i32 %x, i32 %y) {
  %a = xor i32 %x, %y
  %b = and i32 %x, %y
  %c = shl i32 %b, 1
  %d = add i32 %a, %c
  ret i32 %d
}

define i32 @either_twice_less_one(i32 %x, i32 %y) {
  %a = or i32 %x, %y
  %b = shl i32 %a, 1
  %c = xor i32 %x, %y
  %d = sub i32 %b, %c
  ret i32 %d
}

define i32 @carries_removed(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = and i32 %x, %y
  %c = shl i32 %b, 1
  %d = sub i32 %a, %c
  ret i32 %d
}

define i32 @sum_less_difference(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = xor i32 %x, %y
  %c = sub i32 %a, %b
  ret i32 %c
}

define i1 @either_equals_both(i32 %x, i32 %y) {
  %a = or i32 %x, %y
  %b = and i32 %x, %y
  %c = icmp eq i32 %a, %b
  ret i1 %c
}

define i1 @either_equals_one(i32 %x, i32 %y) {
  %a = or i32 %x, %y
  %b = xor i32 %x, %y
  %c = icmp eq i32 %a, %b
  ret i1 %c
}

define i1 @sum_has_no_carry(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = or i32 %x, %y
  %c = icmp eq i32 %a, %b
  ret i1 %c
}

define i1 @both_below_either(i32 %x, i32 %y) {
  %a = and i32 %x, %y
  %b = or i32 %x, %y
  %c = icmp ult i32 %a, %b
  ret i1 %c
}

define i32 @either_covers_one(i32 %x, i32 %y) {
  %a = xor i32 %x, %y
  %b = or i32 %x, %y
  %c = call i32 @llvm.umax.i32(i32 %a, i32 %b)
  ret i32 %c
}

define i32 @excess_restored(i32 %x, i32 %y) {
  %a = call i32 @llvm.usub.sat.i32(i32 %x, i32 %y)
  %b = call i32 @llvm.uadd.sat.i32(i32 %a, i32 %y)
  ret i32 %b
}

define i32 @excess_of_maximum(i32 %x, i32 %y) {
  %a = call i32 @llvm.umax.i32(i32 %x, i32 %y)
  %b = call i32 @llvm.usub.sat.i32(i32 %a, i32 %y)
  ret i32 %b
}

define i32 @excess_removed(i32 %x, i32 %y) {
  %a = call i32 @llvm.usub.sat.i32(i32 %x, i32 %y)
  %b = call i32 @llvm.usub.sat.i32(i32 %x, i32 %a)
  ret i32 %b
}

define i32 @excess_over_minimum(i32 %x, i32 %y) {
  %a = call i32 @llvm.umin.i32(i32 %x, i32 %y)
  %b = call i32 @llvm.usub.sat.i32(i32 %x, i32 %a)
  ret i32 %b
}

define i32 @no_excess_both(i32 %x, i32 %y) {
  %a = call i32 @llvm.usub.sat.i32(i32 %x, i32 %y)
  %b = call i32 @llvm.usub.sat.i32(i32 %y, i32 %x)
  %c = and i32 %a, %b
  ret i32 %c
}

define i32 @zeros_below_smear(i32 %x) {
  %a = sub i32 0, %x
  %b = or i32 %x, %a
  %c = call i32 @llvm.cttz.i32(i32 %b, i1 false)
  ret i32 %c
}
