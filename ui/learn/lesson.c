/* Checking a lesson's task, and finding lessons. */
#include "ui/learn/lesson.h"

#include "qos/base/assets.h"
#include "qos/base/file.h"

#include <dirent.h>
#include <fnmatch.h>

#define BUILT_IN "ui/lessons/*.lesson"

static struct lesson *lesson_load(const char *path, struct error *error)
{
    size_t length;
    char *text = file_read(path, LESSON_SIZE_LIMIT, &length, error);
    struct lesson *lesson = text ? lesson_parse(text, length, path, error) : NULL;
    free(text);
    return lesson;
}

void lesson_free(struct lesson *lesson)
{
    if (!lesson)
        return;
    for (unsigned part = 0; part < PART_COUNT; part++)
        free(lesson->prose[part]);
    for (unsigned i = 0; i < LESSON_ITEMS; i++) {
        free(lesson->choices.at[i].text);
        free(lesson->goals.at[i].text);
    }
    vec_each (command, &lesson->commands)
        free(*command);
    vec_free(&lesson->commands);
    free(lesson);
}

bool lesson_is_live(const struct lesson *lesson)
{
    for (unsigned i = 0; i < lesson->goals.count; i++)
        if (condition_is_live(&lesson->goals.at[i].condition))
            return true;
    return false;
}

unsigned lesson_forbidden_changes(const struct lesson *lesson, const struct scene *scene)
{
    return scene_differences(&lesson->setup, scene) & ~lesson->allowed;
}

bool lesson_is_solved(const struct lesson *lesson, const struct scene *scene,
                      const struct session *demo)
{
    for (unsigned i = 0; i < lesson->goals.count; i++)
        if (!condition_holds(&lesson->goals.at[i].condition, scene, demo))
            return false;
    return !lesson_forbidden_changes(lesson, scene);
}

static int index_of(const struct course *course, const char *name)
{
    for (size_t i = 0; i < course->count; i++)
        if (!strcmp(course->at[i]->name.text, name))
            return (int)i;
    return -1;
}

static int course_add(struct course *course, struct lesson *lesson)
{
    if (!lesson)
        return -1;
    int index = index_of(course, lesson->name.text);
    if (index < 0) {
        index = (int)course->count;
        *vec_add(course) = NULL;
    }
    lesson_free(course->at[index]);
    course->at[index] = lesson;
    return index;
}

static int is_lesson_file(const struct dirent *entry)
{
    return !fnmatch("*.lesson", entry->d_name, FNM_PERIOD);
}

static bool load_own_lessons(struct course *course, struct error *error)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    char *folder = config && *config ? xasprintf("%s/ibqos/lessons", config)
                                     : xasprintf("%s/.config/ibqos/lessons", home ? home : "");
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_lesson_file, alphasort);
    bool ok = true;
    for (int i = 0; i < count; i++) {
        struct error later;
        char *path = xasprintf("%s/%s", folder, entries[i]->d_name);
        ok &= course_add(course, lesson_load(path, ok ? error : &later)) >= 0;
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return ok;
}

bool course_load(struct course *course, struct error *error)
{
    bool ok = true;
    for (const struct asset *it = asset_next(NULL, BUILT_IN); it; it = asset_next(it, BUILT_IN))
        ok &= course_add(course, lesson_parse(it->text, strlen(it->text), it->path, error)) >= 0;
    return load_own_lessons(course, error) && ok;
}

int course_find(struct course *course, const char *wanted, struct lock *lock, struct error *error)
{
    int index = index_of(course, wanted);
    uint64_t number;
    if (index >= 0)
        return index;
    if (strpbrk(wanted, "/.")) {
        struct lesson *lesson;
        without_lock (lock)
            lesson = lesson_load(wanted, error);
        return course_add(course, lesson);
    }
    if (text_to_uint(wanted, course->count, "the lesson", &number, error) && number)
        return (int)number - 1;

    struct suggestion suggestion = {.typed = wanted};
    vec_each (lesson, course)
        suggestion_offer(&suggestion, (*lesson)->name.text);
    error_set(error, "there is no lesson \"%s\" among the %zu of learn --list%s", wanted,
              course->count, suggestion_text(&suggestion).text);
    return -1;
}

void course_free(struct course *course)
{
    vec_each (lesson, course)
        lesson_free(*lesson);
    vec_free(course);
}
