#include "qos/config/enhanced.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct document document = {0};
    struct enhanced_policy policy = {0};
    document_set_text(&document, (struct slice){size ? (const char *)data : "", size});
    enhanced_parse(&document, &policy);
    vec_each (fault, &policy.faults)
        if (!*fault->text || strpbrk(fault->text, "\033\r\n\177") ||
            fault->line > document_line_count(&document))
            abort();
    vec_each (rule, &policy.rules)
        if (strpbrk(enhanced_target_text(rule).text, "\033\r\n\177") ||
            (rule->target == ENHANCED_GUID && !map_get(&policy.by_guid, rule->guid)))
            abort();
    enhanced_free(&policy);
    document_free(&document);
    return 0;
}
