// Apart from the arithmetic, which the matchers of a dialect link without fmt.
#include <fmt/format.h>

#include "core/term/scalar.h"

namespace pleat {

std::string to_string(Scalar value) {
    if (value.elem == Elem::Bool) return value.bits != 0 ? "true" : "false";
    if (value.elem == Elem::U64) return std::to_string(static_cast<uint64_t>(value.bits));
    if (!floats.has(value.elem)) return std::to_string(value.bits);
    const std::string text = value.elem == Elem::F32
                                 ? fmt::format("{}", static_cast<float>(value.real()))
                                 : fmt::format("{}", value.real());
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace pleat
