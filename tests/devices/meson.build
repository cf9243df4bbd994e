# Drivers that stand in for a radio and a sound card. The tests of the program load them.
if alsa.found()
  shared_module('asound_module_pcm_counting', 'counting_card.c', dependencies: alsa)
endif
if soapy.found() and has_cpp
  shared_module(
    'counting_radio',
    'counting_radio.cc',
    dependencies: soapy,
    override_options: cpp_options,
  )
endif
