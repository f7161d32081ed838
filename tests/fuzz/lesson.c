/* A lesson file; one that loads is also played for a while. */
#include "ui/learn/lesson.h"
#include "support/fuzz.h"
#include "ui/learn/sandbox.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sandbox sandbox;
    struct error error;
    struct lesson *lesson = lesson_parse((const char *)data, size, "fuzz.lesson", &error);
    if (!lesson) {
        if (strncmp(error.text, "fuzz.lesson:", strlen("fuzz.lesson:")) != 0)
            abort();
        return 0;
    }
    sandbox_start(&sandbox, &lesson->solved);
    for (unsigned time = 1; time < 40; time++) {
        sandbox_seek(&sandbox, time);
        free(sandbox_explain(&sandbox, sandbox_slot(&sandbox, 0), false));
    }
    lesson_free(lesson);
    return 0;
}
