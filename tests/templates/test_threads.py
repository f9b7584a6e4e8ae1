from tests.helpers import python


def test_threads_may_all_make_the_first_model_of_a_process():
    code = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from prompeter import ChatTemplate, PromptInput, PromptTemplate, TextTemplate
        from prompeter.templates.document import to_document, validate

        makers = [
            lambda: to_document(TextTemplate(template="a")),
            lambda: to_document(validate({"template": "a"})),
            lambda: to_document(ChatTemplate(messages=[{"role": "user", "content": "a"}])),
            lambda: to_document(validate({"system": "a", "context": {}})),
            lambda: PromptTemplate(system="a").construct_prompt(PromptInput(text="b")),
        ] * 6
        barrier = threading.Barrier(len(makers))
        sys.setswitchinterval(1e-6)
        with ThreadPoolExecutor(len(makers)) as pool:
            print(len(set(pool.map(lambda make: (barrier.wait(), make())[1], makers))))
    """
    assert python(code) == "4\n"


def test_threads_may_all_make_the_first_dump_of_a_nested_model():
    code = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from prompeter.templates.document import validate

        (message,) = validate({"messages": [{"role": "user", "name": "ann", "content": "Hi"}]}).messages
        barrier = threading.Barrier(16)
        sys.setswitchinterval(1e-6)
        with ThreadPoolExecutor(16) as pool:
            print(set(pool.map(lambda _: (barrier.wait(), message.data()["content"])[1], range(16))))
    """
    assert python(code) == "{'Hi'}\n"
