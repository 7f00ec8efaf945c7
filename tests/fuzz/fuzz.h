// A fuzz target may refuse its input with `Error`. Anything else that goes wrong is a fault.
#pragma once

#include <stdexcept>
#include <string>

#include "core/support/diagnostic.h"

namespace pleat {

// Each target defines this.
void try_input(const std::string& input);

// What was accepted once must not be refused in the form that Pleat itself gives it.
template <typename Rewrite>
void require_stable(const std::string& written, Rewrite rewrite) {
    try {
        if (rewrite(written) == written) return;
    } catch (const Error& error) {
        throw std::logic_error("its own output is refused: " + std::string(error.what()));
    }
    throw std::logic_error("its own output changes when it is read and written:\n" + written);
}

}  // namespace pleat
