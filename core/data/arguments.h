// Fits arguments to a pipeline's signature, for the interpreter and for compiled code alike.
#pragma once

#include "core/data/array.h"
#include "core/ir/pipeline.h"
#include "runtime/pleat_runtime.h"

namespace pleat {

using Externs = std::map<std::string, pleat_extern, std::less<>>;

struct Call {
    TermMap<Scalar> scalars;  // Scalar inputs and sizes.
    Arrays outputs;           // Of the right shapes, and all zero.
};

// Raises `Error` if an input is missing or has the wrong type or shape.
Call prepare_call(const Pipeline& pipeline, const Arrays& inputs);

// The message of a failed check, with its values in place.
std::string filled_message(std::string_view message, std::span<const int64_t> values);

}  // namespace pleat
