// Tone is a stack language for filters over a row of bytes. Its words are:
//
//     40        a constant
//     @0, @-1   the sample here, and the one to its left; the ends of the row repeat
//     knob      a byte that the caller supplies
//     brighten, mean, min, max   take two values and leave one
#pragma once

#include <pleat/rules.h>

// The filter as a Pleat program, with the inputs `samples` and `knob` and the output `filtered`.
// Raises std::runtime_error if the source is wrong.
std::string translate(const std::string& source, const pleat::Rules& rules);
