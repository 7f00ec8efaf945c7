// An `index` is a mathematical integer, and rules and passes treat it as one. This last step makes
// that true of machine code, whatever they made.
//
// Sums and products may wrap, since only their low bits are used. Any other operator needs the
// whole of its operands: one that is not shown to fit 64 bits is marked `index.wide`, and the
// backend computes it in as many bits as it takes. What has to be held in 64 bits, such as a stored
// value or the range of a loop, is checked. A loop that would do wide arithmetic gets a second
// version with none, which runs whenever the magnitudes are small.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

// For flat IR. It also expands declared operators, and takes lists apart into pairs.
void widen_indices(Compilation& compilation);

// In what `widen_indices` has marked: whether an operand of a quotient, or a quotient whose
// operands pass, was shown to fit 64 bits.
bool is_held(Term index);

}  // namespace pleat
