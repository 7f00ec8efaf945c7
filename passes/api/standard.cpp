// The standard passes that are written against the public headers.
#include "passes/api/editor.h"
#include "passes/passes.h"

namespace pleat {
namespace ir {
Stmt hoist_storage(Editor& editor, Stmt body);
Stmt unroll(Editor& editor, Stmt body);
}  // namespace ir

void hoist_storage(Compilation& compilation) {
    compilation.pipeline.body = ir::EditorBridge::run(ir::hoist_storage, compilation);
}

void unroll(Compilation& compilation) {
    compilation.pipeline.body = ir::EditorBridge::run(ir::unroll, compilation);
}

}  // namespace pleat
