// What stands behind <pleat/pass.h>.
#pragma once

#include "core/api/bridge.h"
#include "pleat/pass.h"

namespace pleat::ir {

struct Editor::State {
    Compilation& compilation;
    Reasoner* reasoner = nullptr;
    std::unique_ptr<Reasoner> own_reasoner = nullptr;  // Made when first needed, if none was given.
    // The storage around the place being visited, which the pass itself may have declared.
    std::vector<Term> entered = {};
};

struct EditorBridge {
    // The body that the function makes of the pipeline's.
    static Term run(const decltype(Pass::run)& function, Compilation& compilation,
                    Reasoner* reasoner = nullptr);
};

}  // namespace pleat::ir
