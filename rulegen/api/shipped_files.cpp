#include "rulegen/api/shipped_files.h"

namespace pleat {

std::vector<SourcePtr> shipped_files() {
    const std::initializer_list<std::pair<const char*, const char*>> texts{
#include "shipped_texts.inc"
    };
    std::vector<SourcePtr> files;
    for (const auto& [name, text] : texts) files.push_back(make_source(name, text));
    return files;
}

}  // namespace pleat
