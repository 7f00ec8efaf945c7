#pragma once

#include "core/compile/pass.h"

namespace pleat {

// Each once, though passes make several copies of a loop and may warn of each.
inline std::vector<Remark> distinct_warnings(const std::vector<Remark>& remarks) {
    std::vector<Remark> warnings;
    for (const Remark& each : remarks) {
        if (each.is_warning && std::ranges::count(warnings, each.message, &Remark::message) == 0)
            warnings.push_back(each);
    }
    return warnings;
}

}  // namespace pleat
